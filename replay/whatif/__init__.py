"""Forks, fix searches and shrinking, for stored replays."""
