import express from "express";
import { buy, freshet, listing, productPage } from "./catalog.js";

const escaped = (text) => String(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const list = (items) => `<ul>${items.map((item) => `<li>${item}</li>`).join("")}</ul>`;
const page = (title, body) => `<!doctype html><title>${escaped(title)}</title><h1>${escaped(title)}</h1>${body}
  <p><a href="/">All products</a> | <a href="/statistics">Hits so far</a></p>`;

const app = express();
app.use(freshet.middleware());
app.param("id", (_request, _response, next, id) => next(/^\d{1,9}$/.test(id) ? undefined : "route"));

app.get("/", async (_request, response) => {
  const lines = (await listing()).map(({ id, name, price, category }) =>
    `${escaped(category)}: <a href="/products/${id}">${escaped(name)}</a>, ${price}`);
  response.send(page("The tea shop", list(lines)));
});

app.get("/products/:id", async (request, response, next) => {
  const product = await productPage(Number(request.params.id));
  if (!product) return next();
  response.send(page(product.name, `<p>${product.price}, ${product.stock} in stock</p>
    <form method="post" action="/products/${product.id}/buy"><button>Buy one</button></form>
    ${list(product.reviews.map(({ stars, text }) => `${stars} of 5: ${escaped(text)}`))}`));
});

app.post("/products/:id/buy", async (request, response) => {
  await buy(Number(request.params.id));
  response.redirect(303, `/products/${request.params.id}`);
});

app.get("/statistics", (_request, response) => response.json(freshet.statistics));

app.listen(Number(process.env.PORT), "127.0.0.1", (error) => {
  if (error) throw error;
});
