"""What every part uses: errors, paths, patterns and text."""
