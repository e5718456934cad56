"""K-means: seeding on a sample, then exact Lloyd iterations as map and reduce."""
