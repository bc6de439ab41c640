#pragma once

#include <map>
#include <optional>
#include <string>

#include "postgres/schema/catalog.h"

namespace freshet::postgres {

/// What `teardown` has to put back. It is stored as the publication's comment, which also marks that as Freshet's.
/// The DDL trigger adds to it too.
struct UndoNote {
  struct Identity {
    std::string kind;  ///< "default", "nothing" or "index".
    std::string index;

    /// What follows REPLICA IDENTITY.
    std::string clause() const;
    bool operator==(const Identity&) const = default;
  };

  std::map<std::string, Identity> identities;  ///< By the relation's name, as they were before Freshet set FULL.

  /// Notes `relation`'s identity as it is now.
  void remember(const CatalogRelation& relation);

  std::string encode() const;

  /// Nothing for a comment that is not Freshet's. Throws ConfigError for the format of a later release.
  static std::optional<UndoNote> decode(const std::string& comment);

  bool operator==(const UndoNote&) const = default;
};

}  // namespace freshet::postgres
