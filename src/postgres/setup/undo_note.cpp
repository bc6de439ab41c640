#include "postgres/setup/undo_note.h"

#include <nlohmann/json.hpp>

#include "postgres/client/syntax.h"

namespace freshet::postgres {

std::string UndoNote::Identity::clause() const {
  if (kind == "index") return "USING INDEX " + identifier(index);
  return kind == "nothing" ? "NOTHING" : "DEFAULT";
}

void UndoNote::remember(const CatalogRelation& relation) {
  if (relation.identity == 'i' && relation.chosen_key) {
    identities[relation.name] = {"index", relation.chosen_key->name};
  } else {
    identities[relation.name] = {relation.identity == 'd' ? "default" : "nothing"};
  }
}

std::string UndoNote::encode() const {
  nlohmann::json note{{"freshet", 1}, {"identities", nlohmann::json::object()}};
  for (const auto& [relation, identity] : identities) {
    note["identities"][relation] = {{"was", identity.kind}};
    if (!identity.index.empty()) note["identities"][relation]["index"] = identity.index;
  }
  return note.dump();
}

std::optional<UndoNote> UndoNote::decode(const std::string& comment) {
  try {
    const nlohmann::json stored = nlohmann::json::parse(comment);
    if (stored.at("freshet").get<int>() > 1) {
      throw ConfigError("a later release of Freshet set this database up. Upgrade Freshet.");
    }
    UndoNote note;
    for (const auto& [relation, identity] : stored.at("identities").items()) {
      note.identities[relation] = {identity.at("was"), identity.value("index", "")};
    }
    return note;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace freshet::postgres
