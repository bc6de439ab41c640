import { describe } from "node:test";
import { builderTests } from "./support/builders.mjs";
import { mysql2Tests } from "./support/mysql2.mjs";
import { mysqlFrom, useServers } from "./support/shop.mjs";

const bin = process.env.FRESHET_MYSQL_BIN;

describe("MySQL", { skip: !bin && "FRESHET_MYSQL_BIN does not name MySQL's programs" }, () => {
  const open = useServers(mysqlFrom(bin));
  builderTests(open, ["Drizzle"]);
  mysql2Tests(open);
});
