"""The posterior of browsing: for each row and each taste, the chance that this is the picture in mind."""
