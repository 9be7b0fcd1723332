"""Who is asking, and which collections they may see."""
