"""What each chart shows, apart from how a page or a plot file draws it."""
