#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/keys/key_template.h"

namespace freshet::rules {

/// `text` as a template writes it, so that none of it is a placeholder.
std::string literal_in_key(std::string_view text);

/// Whether a config reads ${`name`} in a key as an environment variable.
bool is_variable_in_key(std::string_view name);

/// If the key has ${`placeholder`}, which may have been meant as such a variable: sentences that say how to write one.
/// Otherwise empty.
std::string variable_advice(const KeyTemplate& key, std::string_view placeholder);

/// In a key, any byte beyond ASCII counts as a letter. A word has letters and digits.
bool is_letter(char byte);
bool is_in_word(char byte);

/// Whether the literal text has more than separators.
bool has_a_word(const std::vector<KeyTemplate::Part>& parts);

/// The template with these parts, as a config writes it. Their placeholders are indexes into `names`.
std::string spell_key(const std::vector<KeyTemplate::Part>& parts, const std::vector<std::string>& names);

}  // namespace freshet::rules
