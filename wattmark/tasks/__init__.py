"""A module a task, which binds its formats, rules, answers and panels; and the registry of them all."""
