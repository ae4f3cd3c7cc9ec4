"""Questions asked of a model: effects, what-ifs, checks, replays and Bayes factors."""
