"""From a formula and a table to arrays, and again for new rows."""
