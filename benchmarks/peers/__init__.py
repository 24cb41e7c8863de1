"""The programs that Wattmark is timed against. Each prints its figures as JSON on its last line."""
