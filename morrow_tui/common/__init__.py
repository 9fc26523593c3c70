"""What every layer needs: errors, paths, settings, files and text."""
