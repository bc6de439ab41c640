#pragma once

#include <string>
#include <vector>

#include "cli/keyspace/key_family.h"

namespace freshet::cli {

/// Whether a framework makes such keys for pages, fragments or sessions, in a way that no row can be read from.
bool is_made_by_framework(const KeyFrame& frame);

/// A line for each of the commonest beginnings: how many keys have it, and why they get no rule. A beginning is shown
/// only if it is a known one or several keys share it, so a key that is itself a secret is only counted.
std::string list_other_keys(const std::vector<const KeyFamily*>& families);

}  // namespace freshet::cli
