"""Infrastructure: database access, jobs, storage, caches, rate limits and signing."""
