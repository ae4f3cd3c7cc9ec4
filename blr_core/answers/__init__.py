"""Questions asked of a model: effects, cases, bands and calibration."""
