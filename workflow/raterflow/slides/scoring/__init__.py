"""From a slide and trained networks to its areas, heat maps and outlines."""
