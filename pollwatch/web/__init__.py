"""The page, its JSON API and its feed."""
