"""The bench, which runs submissions on a target while a meter samples, and the agent that it sends there."""
