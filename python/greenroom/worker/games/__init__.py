"""Environments of several agents. common/data/game.h describes the arrays that they fill."""
