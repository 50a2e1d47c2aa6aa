"""The frozen graph of the published method: how it is walked, simplified and written as rules."""
