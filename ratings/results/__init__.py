"""A board's results: leaderboards, Bradley-Terry fits, result filters and voter reports."""
