import { builderTests } from "./support/builders.mjs";
import { mysql2Tests } from "./support/mysql2.mjs";
import { mysqlFrom, useServers } from "./support/shop.mjs";
import { transactionTests } from "./support/transactions.mjs";

const open = useServers(mysqlFrom(undefined));

transactionTests(open);
builderTests(open);
mysql2Tests(open);
