"""What the notebooks share, and what runs them: parameters, stored results, HTML copies."""
