"""Everything that interprets a user's table or PMU record."""
