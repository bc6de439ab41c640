#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// What the words in applications' keys usually mean.

namespace freshet::cli {

/// The runs of letters and digits, in lower case, with "filmPage" as two.
std::vector<std::string> words_of(std::string_view text);

/// An English noun in lower case, so spelled that its singular and its plural are the same.
std::string stem_of(std::string_view word);

/// Whether `text` is short, and could be words rather than a token or a hash.
bool looks_like_words(std::string_view text);

/// If keys with this word often hold the only copy of something, what they hold, such as "sessions". Otherwise empty.
std::string_view state_named_by(std::string_view word);

/// The same for any word of `text`.
std::string_view state_named_in(std::string_view text);

/// Whether the word says only that a value is cached, or in which form: "json", "detail", "v2".
bool is_neutral_word(std::string_view word);

/// Whether the word says that a value has many rows: "list", "all".
bool is_listing_word(std::string_view word);

/// The size of "NAME:VERSION:", which Django puts in front of a key, or zero if the key does not begin so.
std::size_t django_prefix_size(std::string_view key);

/// The same for the prefixes of Laravel's Redis connection and of its cache.
std::size_t laravel_prefix_size(std::string_view key);

}  // namespace freshet::cli
