#include "config/url.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "db/sql_template.h"
#include "mysql/client/url.h"

namespace freshet::config {
namespace {

/// Views into a URL, cut where libpq cuts it. An RFC 3986 parser would refuse both a list of hosts and a ${NAME}.
struct UrlPieces {
  std::string_view login;  ///< "user:password"
  std::string_view hosts;
  std::string_view path;
  std::vector<std::string_view> options;  ///< Each "name=value".
};

UrlPieces cut_url(std::string_view url) {
  UrlPieces pieces;
  const auto take_until = [&](std::string_view stops) {
    const std::string_view taken = url.substr(0, url.find_first_of(stops));
    url.remove_prefix(taken.size());
    return taken;
  };
  if (const std::size_t scheme_end = url.find("://"); scheme_end < url.find('?')) url.remove_prefix(scheme_end + 3);
  if (const std::size_t first_at = url.find('@'); first_at < url.find('/')) {
    pieces.login = url.substr(0, url.rfind('@', url.find_first_of("/?", first_at)));
    url.remove_prefix(pieces.login.size() + 1);
  }
  pieces.hosts = take_until("/?");
  pieces.path = take_until("?");
  if (!url.empty()) pieces.options = split(url.substr(1), '&');
  return pieces;
}

/// What follows the first `separator`; empty if there is none.
std::string_view text_after(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  return text.substr(at == std::string_view::npos ? text.size() : at + 1);
}

/// The pieces of `url` that hold a user or a password, in order. None is empty.
std::vector<std::string_view> credentials_in(std::string_view url) {
  const UrlPieces pieces = cut_url(url);
  std::vector<std::string_view> found;
  if (!pieces.login.empty()) found.push_back(pieces.login);
  for (const std::string_view option : pieces.options) {
    if (option.starts_with("user=") || option.starts_with("password=") || option.starts_with("sslpassword=")) {
      found.push_back(option);
    }
  }
  return found;
}

bool is_variable_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

std::string variable_value(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());
  if (value == nullptr) {
    throw ConfigError(fmt::format("the environment variable {0} is not set. Set it, as in: export {0}=...", name));
  }
  return value;
}

/// Appends `text` with its variables replaced.
void append_expanded(std::string& url, std::string_view text, bool encode) {
  for (std::size_t open = text.find("${"); open != std::string_view::npos; open = text.find("${")) {
    const std::size_t close = text.find('}', open);
    const std::string_view name = text.substr(open + 2, close - open - 2);
    if (close == std::string_view::npos || !is_variable_name(name)) {
      throw ConfigError("the URL has a ${ that begins no variable. Write ${NAME}, with letters, digits and _ only.");
    }
    const std::string value = variable_value(name);
    url += text.substr(0, open);
    url += encode ? boost::urls::encode(value, boost::urls::unreserved_chars) : value;
    text.remove_prefix(close + 1);
  }
  url += text;
}

bool has_valid_port(std::string_view host) {
  const std::string_view port = text_after(host.starts_with('[') ? text_after(host, ']') : host, ':');
  return port.empty() || parse_integer<std::uint16_t>(port).value_or(0) != 0;
}

/// libpq quotes the piece that it cannot read, and with stray punctuation in a password, that piece is the password.
void check_libpq_syntax(std::string_view url) {
  const auto require = [](bool holds, std::string_view problem) {
    if (holds) return;
    throw ConfigError(
        fmt::format("the database URL {}. Write postgres://user:password@host:port/database, and percent-encode any "
                    "punctuation in the password (@ is %40).",
                    problem));
  };
  const UrlPieces pieces = cut_url(url);
  require(one_line(url) == url, "holds a control character");
  require(boost::urls::make_pct_string_view(url).has_value() && url.find("%00") == std::string_view::npos,
          "has a % that begins no valid escape");
  require(std::ranges::count(pieces.login, '@') + std::ranges::count(pieces.path, '@') == 0, "has a stray @");
  require(std::ranges::all_of(split(pieces.hosts, ','), has_valid_port), "has a port that is not between 1 and 65535");
  require(std::ranges::all_of(
              pieces.options,
              [](std::string_view option) { return option.empty() || std::ranges::count(option, '=') == 1; }),
          "has an option that is not name=value");
}

}  // namespace

std::string expand_variables(std::string_view url) {
  std::string expanded;
  const auto* done = url.begin();
  for (const std::string_view credential : credentials_in(url)) {
    append_expanded(expanded, {done, credential.begin()}, false);
    append_expanded(expanded, credential, true);
    done = credential.end();
  }
  append_expanded(expanded, {done, url.end()}, false);
  return expanded;
}

void check_source_url(std::string_view url) {
  if (db::dialect_of(url) == db::Dialect::mysql) {
    mysql::Url::parse(url);
    return;
  }
  if (!url.starts_with("postgres://") && !url.starts_with("postgresql://")) {
    throw ConfigError(
        "the database URL does not begin with postgres://, postgresql://, mysql:// or mariadb://. "
        "Write postgres://user:password@host:port/database.");
  }
  check_libpq_syntax(url);
}

std::string with_password_variable(std::string_view url, std::string_view variable) {
  const UrlPieces pieces = cut_url(url);
  std::vector<std::string_view> passwords{text_after(pieces.login, ':')};
  for (const std::string_view option : pieces.options) {
    if (option.starts_with("password=")) passwords.push_back(text_after(option, '='));
  }
  std::string hidden;
  const auto* done = url.begin();
  for (const std::string_view password : passwords) {
    const bool is_variable = password.starts_with("${") && password.ends_with('}') &&
                             is_variable_name(password.substr(2, password.size() - 3));
    if (password.empty() || is_variable) continue;
    hidden.append(done, password.begin()).append(fmt::format("${{{}}}", variable));
    done = password.end();
  }
  return hidden.append(done, url.end());
}

}  // namespace freshet::config
