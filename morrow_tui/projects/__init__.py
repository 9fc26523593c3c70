"""What a project keeps outside the store: team files and rule files."""
