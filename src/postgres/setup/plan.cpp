#include "postgres/setup/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "postgres/client/syntax.h"
#include "postgres/setup/undo_note.h"

namespace freshet::postgres {
namespace {

class Planner {
 public:
  Planner(const Catalog& catalog, const PlanOptions& options)
      : catalog_(catalog),
        options_(options),
        publication_(identifier(options.name)),
        note_(catalog.publication ? UndoNote::decode(catalog.publication->comment) : UndoNote()) {}

  SetupPlan run() && {
    for (const auto& [id, relation] : catalog_.relations) choose(relation);
    if (catalog_.publication) {
      include_generated_columns();
    } else {
      add_step("create the publication " + publication_,
               {fmt::format("CREATE PUBLICATION {} WITH {}", publication_, with_options())});
    }
    write_note();
    for (const auto& [id, choice] : plan_.identities) set_identity(catalog_.relations.at(id), choice);
    if (catalog_.publication) correct_options();
    for (const auto& [label, root] : catalog_.roots) publish(catalog_.relations.at(root));
    for (const auto& [id, relation] : catalog_.relations) withdraw(relation);
    for (const auto& [id, relation] : catalog_.relations) take_back_full(relation);
    return std::move(plan_);
  }

 private:
  /// A publication that someone else made is only added to.
  bool ours() const { return note_.has_value(); }

  std::string with_options() const {
    return fmt::format("(publish = 'insert, update, delete, truncate', publish_via_partition_root = false{})",
                       catalog_.has_generated_columns_in_log() ? ", publish_generated_columns = stored" : "");
  }

  /// It goes before the changes that it notes, all at once: noting one that is then not made does no harm.
  void write_note() {
    if (!ours() || (catalog_.publication && UndoNote::decode(catalog_.publication->comment) == note_)) return;
    if (catalog_.publication) add_step("note what `freshet teardown` will have to put back", {});
    plan_.steps.back().statements.push_back(
        fmt::format("COMMENT ON PUBLICATION {} IS {}", publication_, literal(note_->encode())));
  }

  void add_step(std::string summary, std::vector<std::string> statements, const CatalogRelation* relation = nullptr) {
    std::string needs;
    if (catalog_.publication && !catalog_.publication->owned) needs = "ownership of the publication " + publication_;
    if (relation != nullptr && !relation->owned) {
      needs = fmt::format("ownership of {}, which is {}'s", relation->name, relation->owner);
    }
    plan_.steps.push_back(
        {.summary = std::move(summary), .statements = std::move(statements), .needs = std::move(needs)});
  }

  void include_generated_columns() {
    if (!ours() || catalog_.publication->generated || !catalog_.has_generated_columns_in_log()) return;
    add_step("make the publication include generated columns",
             {fmt::format("ALTER PUBLICATION {} SET (publish_generated_columns = stored)", publication_)});
  }

  void correct_options() {
    if (!ours() || catalog_.publication->complete) return;
    add_step("make the publication include every change",
             {fmt::format("ALTER PUBLICATION {} SET {}", publication_, with_options())});
    for (const auto& [id, choice] : plan_.identities) plan_.steps.back().only_after.push_back(id);
  }

  IdentityChoice choice_for(const CatalogRelation& relation) const {
    const auto wanted = options_.wanted.find(relation.id);
    return choose_identity(catalog_, relation,
                           wanted == options_.wanted.end() ? std::set<std::string>() : wanted->second,
                           ours() || catalog_.publication->generated);
  }

  void choose(const CatalogRelation& relation) {
    const bool stays =
        options_.wanted.contains(relation.id) || (!options_.prune && ours() && catalog_.published(relation));
    if (!relation.writes_wal() || !stays) return;
    const IdentityChoice& choice = plan_.identities[relation.id] = choice_for(relation);
    if (choice.action == IdentityChoice::Action::set_full && ours()) note_->remember(relation);
  }

  void set_identity(const CatalogRelation& relation, const IdentityChoice& choice) {
    const bool full = choice.action == IdentityChoice::Action::set_full;
    if (!full && choice.action != IdentityChoice::Action::set_default) return;
    add_identity_step(relation, full ? "FULL" : "DEFAULT", choice.why);
    if (!choice.safe_as_is) plan_.steps.back().makes_safe = relation.id;
  }

  void take_back_full(const CatalogRelation& relation) {
    if (!options_.prune || !ours() || relation.identity != 'f' || !relation.others.empty()) return;
    const auto was = note_->identities.find(relation.name);
    if (was == note_->identities.end() || was->second.kind != "default") return;
    CatalogRelation as_it_was = relation;
    as_it_was.identity = 'd';
    if (choice_for(relation).action != IdentityChoice::Action::keep ||
        choice_for(as_it_was).action != IdentityChoice::Action::keep)
      return;
    add_identity_step(relation, "DEFAULT", "no rule needs FULL any more");
  }

  void add_identity_step(const CatalogRelation& relation, std::string_view kind, std::string_view why) {
    add_step(fmt::format("set REPLICA IDENTITY {} on {}, because {}", kind, relation.name, why),
             {fmt::format("ALTER TABLE ONLY {} REPLICA IDENTITY {}", relation.name, kind)}, &relation);
  }

  bool must_stay_out(const CatalogRelation& relation) const {
    const auto choice = plan_.identities.find(relation.id);
    return choice != plan_.identities.end() && choice->second.action == IdentityChoice::Action::unpublish;
  }

  /// Publishing a parent publishes its future partitions too. That is safe only if they will inherit a primary key.
  bool may_have_entry(const CatalogRelation& relation) const {
    if (!relation.partitioned()) return relation.writes_wal() && !must_stay_out(relation);
    return relation.primary_key && relation.permanent &&
           std::ranges::none_of(catalog_.family(relation.id), [this](auto* member) { return must_stay_out(*member); });
  }

  void publish(const CatalogRelation& relation) {
    if (!visited_.insert(relation.id).second) return;
    const bool covered = catalog_.publication && catalog_.publication->blanket.contains(relation.id);
    if (!covered && may_have_entry(relation)) {
      if (relation.entry.empty() || (relation.filtered && ours())) add_entry(relation);
      if (relation.partitioned()) return;
    }
    for (const Oid child : relation.children) publish(catalog_.relations.at(child));
  }

  void add_entry(const CatalogRelation& relation) {
    // Without the lock, a transaction that is writing now would commit changes that are never sent.
    std::vector<std::string> statements{
        fmt::format("LOCK TABLE {}{} IN SHARE MODE", relation.partitioned() ? "" : "ONLY ", relation.name)};
    if (relation.filtered) statements.push_back(entry_sql("DROP", relation));
    statements.push_back(entry_sql("ADD", relation));
    add_step("publish " + relation.name, std::move(statements), &relation);
    for (const CatalogRelation* member : catalog_.family(relation.id))
      plan_.steps.back().only_after.push_back(member->id);
  }

  void withdraw(const CatalogRelation& relation) {
    if (relation.entry.empty() || !ours()) return;
    const bool unread = options_.prune && !options_.wanted.contains(relation.id);
    if (!unread && may_have_entry(relation)) return;
    add_step(fmt::format("stop publishing {}, because {}", relation.name,
                         unread ? "no rule reads it" : "updates could fail"),
             {entry_sql("DROP", relation)});
  }

  std::string entry_sql(std::string_view verb, const CatalogRelation& relation) const {
    return fmt::format("ALTER PUBLICATION {} {} TABLE ONLY {}", publication_, verb, relation.name);
  }

  const Catalog& catalog_;
  const PlanOptions& options_;
  std::string publication_;
  std::optional<UndoNote> note_;
  std::set<Oid> visited_;
  SetupPlan plan_;
};

}  // namespace

std::string SetupStep::sql() const {
  return join(statements, ";\n") + ";\n";
}

SetupPlan make_plan(const Catalog& catalog, const PlanOptions& options) {
  return Planner(catalog, options).run();
}

}  // namespace freshet::postgres
