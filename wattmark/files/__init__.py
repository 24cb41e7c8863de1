"""Reading and writing plain files: text, tables, images, archives and folders. Knows no dataset."""
