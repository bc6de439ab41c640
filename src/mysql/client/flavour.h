#pragma once

#include <string_view>

namespace freshet::mysql {

enum class Flavour { mysql, mariadb };

/// `version` is as the server spells it, such as "10.11.6-MariaDB-log".
inline Flavour flavour_of(std::string_view version) {
  return version.find("MariaDB") == std::string_view::npos ? Flavour::mysql : Flavour::mariadb;
}

inline std::string_view name_of(Flavour flavour) {
  return flavour == Flavour::mysql ? "MySQL" : "MariaDB";
}

}  // namespace freshet::mysql
