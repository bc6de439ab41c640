#pragma once

#include <set>
#include <string>

#include "postgres/schema/catalog.h"

namespace freshet::postgres {

/// What to do about one relation's replica identity. PostgreSQL refuses the application's UPDATEs and DELETEs on a
/// published table whose identity is missing, or has a column that a publication leaves out.
struct IdentityChoice {
  enum class Action { keep, set_full, set_default, unpublish };

  Action action = Action::keep;
  std::string why;
  std::set<std::string> lacking;  ///< Wanted columns whose old values the log will still not have.
  bool safe_as_is = false;        ///< Updates would work with the identity that it has now.
};

/// `wanted` are the columns whose old values rules need. `generated_published` says whether Freshet's publication has,
/// or is about to have, stored generated columns.
IdentityChoice choose_identity(const Catalog& catalog, const CatalogRelation& relation,
                               const std::set<std::string>& wanted, bool generated_published);

}  // namespace freshet::postgres
