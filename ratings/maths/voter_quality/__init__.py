"""Detection of random voters, ballot stuffing and voter clusters."""
