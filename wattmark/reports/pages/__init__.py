"""What the pages of a site say, made ready for the templates."""
