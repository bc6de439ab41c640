#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "postgres/schema/catalog.h"
#include "postgres/setup/identity.h"

namespace freshet::postgres {

/// One transaction.
struct SetupStep {
  std::string summary;  ///< What it does and why, as an instruction: "publish public.item".
  std::vector<std::string> statements;

  std::string needs;              ///< The ownership that the connected role lacks for it, if any.
  std::optional<Oid> makes_safe;  ///< The relation on which updates would fail if it were published without this step.
  std::vector<Oid> only_after;    ///< It must not run unless every step that makes one of these safe has.

  std::string sql() const;
};

/// The way from a catalog to one in which the log has all that the rules need. After each step the application's
/// writes still work, so a plan may stop anywhere.
struct SetupPlan {
  std::vector<SetupStep> steps;
  std::map<Oid, IdentityChoice> identities;  ///< Of each relation with rows.
};

struct PlanOptions {
  std::string name;                             ///< Of the publication.
  std::map<Oid, std::set<std::string>> wanted;  ///< For each relation that rules read, the old values that they need.
  bool prune = false;                           ///< Also undo what was done for rules that are gone.
};

SetupPlan make_plan(const Catalog& catalog, const PlanOptions& options);

}  // namespace freshet::postgres
