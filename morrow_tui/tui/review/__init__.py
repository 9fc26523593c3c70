"""The review sheet, on which a draft is read, mended and approved."""
