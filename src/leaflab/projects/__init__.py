"""Users' projects: what they are made of, keeping their files safe, and upgrading them."""
