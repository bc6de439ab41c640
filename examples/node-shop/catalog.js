import { and, eq, gt, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { integer, numeric, pgTable, text } from "drizzle-orm/pg-core";
import { Freshet } from "freshet";
import pg from "pg";

const category = pgTable("category", { id: integer(), name: text() });
const product = pgTable("product", {
  id: integer(), categoryId: integer("category_id"), name: text(), price: numeric(), stock: integer(),
});
const review = pgTable("review", { id: integer(), productId: integer("product_id"), stars: integer(), text: text() });

export const freshet = new Freshet({ url: process.env.FRESHET_URL });
const pool = freshet.watch(new pg.Pool({ connectionString: process.env.DATABASE_URL }));
pool.on("error", (error) => console.error(`The database dropped a connection: ${error.message}`));
const db = drizzle(pool);

export const listing = freshet.cached("listing", () =>
  db.select({ id: product.id, name: product.name, price: product.price, category: category.name })
    .from(product).innerJoin(category, eq(category.id, product.categoryId)).orderBy(product.id));

export const productPage = freshet.cached("productPage", async (id) => {
  const [found] = await db.select().from(product).where(eq(product.id, id));
  if (!found) return undefined;
  return { ...found, reviews: await db.select().from(review).where(eq(review.productId, id)).orderBy(review.id) };
});

// Nothing here deletes a key: Freshet sees the change in the database's log.
export const buy = (id) =>
  db.update(product).set({ stock: sql`${product.stock} - 1` }).where(and(eq(product.id, id), gt(product.stock, 0)));
