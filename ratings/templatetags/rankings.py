"""Template filters that decide whether a board links to its leaderboard, Bradley-Terry results or gallery."""

from django import template

from ratings.results.ranked_items import has_pictures
from ratings.results.winner import should_default_to_fit

register = template.Library()
register.filter("defaults_to_fit", should_default_to_fit)
register.filter(has_pictures)
