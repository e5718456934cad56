"""Three ways to multiply on Spark. Start with `cells`: the others are the same idea, faster."""
