-- What Drizzle 0.45.4 sends for each call in a comment.
-- db.select().from(book).where(eq(book.id, k))
select "id", "author_id", "title", "price", "published" from "book" where "book"."id" = :k
-- db.select().from(author).where(eq(author.email, t)).limit(1)
select "id", "name", "email" from "author" where "author"."email" = :t limit 1
-- db.select().from(book).innerJoin(author, eq(author.id, book.authorId)).where(eq(book.id, k))
select "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published", "author"."id", "author"."name", "author"."email" from "book" inner join "author" on "author"."id" = "book"."author_id" where "book"."id" = :k
-- db.select().from(book).where(eq(book.authorId, k)).orderBy(desc(book.published)).limit(20).offset(j)
select "id", "author_id", "title", "price", "published" from "book" where "book"."author_id" = :k order by "book"."published" desc limit 20 offset :j
-- db.select({ n: count() }).from(book).where(eq(book.authorId, k))
select count(*) from "book" where "book"."author_id" = :k
-- db.select({ name: tag.name }).from(bookTags).innerJoin(tag, eq(tag.id, bookTags.tagId)).where(eq(bookTags.bookId, k))
select "tag"."name" from "book_tags" inner join "tag" on "tag"."id" = "book_tags"."tag_id" where "book_tags"."book_id" = :k
-- db.select({ id: book.id, stars: avg(review.stars) }).from(book).leftJoin(review, eq(review.bookId, book.id)).where(eq(book.authorId, k)).groupBy(book.id)
select "book"."id", avg("review"."stars") from "book" left join "review" on "review"."book_id" = "book"."id" where "book"."author_id" = :k group by "book"."id"
-- db.select().from(book).where(and(eq(book.authorId, k), exists(db.select().from(review).where(eq(review.bookId, book.id)))))
select "id", "author_id", "title", "price", "published" from "book" where ("book"."author_id" = :k and exists (select "id", "book_id", "stars" from "review" where "review"."book_id" = "book"."id"))
-- db.select().from(book).where(and(eq(book.authorId, k), notExists(db.select().from(review).where(eq(review.bookId, book.id)))))
select "id", "author_id", "title", "price", "published" from "book" where ("book"."author_id" = :k and not exists (select "id", "book_id", "stars" from "review" where "review"."book_id" = "book"."id"))
-- db.select().from(review).where(inArray(review.bookId, db.select({ id: book.id }).from(book).where(eq(book.authorId, k))))
select "id", "book_id", "stars" from "review" where "review"."book_id" in (select "id" from "book" where "book"."author_id" = :k)
-- db.select({ title: other.title }).from(book).innerJoin(other, eq(other.authorId, book.authorId)).where(eq(book.id, k))
select "other"."title" from "book" inner join "book" "other" on "other"."author_id" = "book"."author_id" where "book"."id" = :k
-- db.select().from(book).where(or(eq(book.authorId, k), eq(book.id, k)))
select "id", "author_id", "title", "price", "published" from "book" where ("book"."author_id" = :k or "book"."id" = :k)
-- union(db.select({ name: tag.name }).from(tag).where(eq(tag.id, k)), db.select({ name: author.name }).from(author).where(eq(author.id, k)))
(select "name" from "tag" where "tag"."id" = :k) union (select "name" from "author" where "author"."id" = :k)
-- db.with(cheap).select().from(cheap).where(eq(cheap.authorId, k))
with "cheap" as (select "id", "author_id", "title", "price", "published" from "book" where "book"."price" <= 10) select "id", "author_id", "title", "price", "published" from "cheap" where "cheap"."author_id" = :k
-- db.query.book.findFirst({ where: eq(book.id, k), with: { author: true } })
select "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published", "book_author"."data" as "author" from "book" "book" left join lateral (select json_build_array("book_author"."id", "book_author"."name", "book_author"."email") as "data" from (select * from "author" "book_author" where "book_author"."id" = "book"."author_id" limit 1) "book_author") "book_author" on true where "book"."id" = :k limit 1
-- db.query.author.findFirst({ where: eq(author.id, k), with: { books: { orderBy: desc(book.published), limit: 5, with: { reviews: true } } } })
select "author"."id", "author"."name", "author"."email", "author_books"."data" as "books" from "author" "author" left join lateral (select coalesce(json_agg(json_build_array("author_books"."id", "author_books"."author_id", "author_books"."title", "author_books"."price", "author_books"."published", "author_books_reviews"."data") order by "author_books"."published" desc), '[]'::json) as "data" from (select * from "book" "author_books" where "author_books"."author_id" = "author"."id" order by "author_books"."published" desc limit 5) "author_books" left join lateral (select coalesce(json_agg(json_build_array("author_books_reviews"."id", "author_books_reviews"."book_id", "author_books_reviews"."stars")), '[]'::json) as "data" from "review" "author_books_reviews" where "author_books_reviews"."book_id" = "author_books"."id") "author_books_reviews" on true) "author_books" on true where "author"."id" = :k limit 1
-- db.query.book.findMany({ where: eq(book.authorId, k), with: { tags: { with: { tag: true } } } })
select "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published", "book_tags"."data" as "tags" from "book" "book" left join lateral (select coalesce(json_agg(json_build_array("book_tags"."id", "book_tags"."book_id", "book_tags"."tag_id", "book_tags_tag"."data")), '[]'::json) as "data" from "book_tags" "book_tags" left join lateral (select json_build_array("book_tags_tag"."id", "book_tags_tag"."name") as "data" from (select * from "tag" "book_tags_tag" where "book_tags_tag"."id" = "book_tags"."tag_id" limit 1) "book_tags_tag") "book_tags_tag" on true where "book_tags"."book_id" = "book"."id") "book_tags" on true where "book"."author_id" = :k
-- db.select().from(author).where(eq(sql`lower(${author.email})`, t))
select "id", "name", "email" from "author" where lower("author"."email") = :t
-- db.select().from(book).where(like(book.title, t))
select "id", "author_id", "title", "price", "published" from "book" where "book"."title" like :t
-- db.select().from(book).where(and(eq(book.authorId, k), lte(book.published, sql`now()`)))
select "id", "author_id", "title", "price", "published" from "book" where ("book"."author_id" = :k and "book"."published" <= now())
