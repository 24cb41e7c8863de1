"""What the generated drone scenes are drawn from."""
