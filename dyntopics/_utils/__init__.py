"""General utilities that do not depend on topic models."""
