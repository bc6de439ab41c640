-- What Django 5.2.9 sends for each call in a comment.
-- Book.objects.get(pk=k)
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published" FROM "book" WHERE "book"."id" = :k LIMIT 21
-- Author.objects.get(email=t)
SELECT "author"."id", "author"."name", "author"."email" FROM "author" WHERE "author"."email" = :t LIMIT 21
-- Book.objects.select_related("author").get(pk=k)
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published", "author"."id", "author"."name", "author"."email" FROM "book" INNER JOIN "author" ON ("book"."author_id" = "author"."id") WHERE "book"."id" = :k LIMIT 21
-- Book.objects.filter(author_id=k).order_by("-published")[:20]
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published" FROM "book" WHERE "book"."author_id" = :k ORDER BY "book"."published" DESC LIMIT 20
-- Book.objects.filter(author_id=k).count()
SELECT COUNT(*) AS "__count" FROM "book" WHERE "book"."author_id" = :k
-- Review.objects.filter(book_id=k, stars=j).exists()
SELECT 1 AS "a" FROM "review" WHERE ("review"."book_id" = :k AND "review"."stars" = :j) LIMIT 1
-- Book.objects.filter(tags__id=k).values_list("title")
SELECT "book"."title" AS "title" FROM "book" INNER JOIN "book_tags" ON ("book"."id" = "book_tags"."book_id") WHERE "book_tags"."tag_id" = :k
-- Book(pk=k).tags.all()
SELECT "tag"."id", "tag"."name" FROM "tag" INNER JOIN "book_tags" ON ("tag"."id" = "book_tags"."tag_id") WHERE "book_tags"."book_id" = :k
-- Review.objects.filter(book__author_id=k).select_related("book")
SELECT "review"."id", "review"."book_id", "review"."stars", "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published" FROM "review" INNER JOIN "book" ON ("review"."book_id" = "book"."id") WHERE "book"."author_id" = :k
-- Review.objects.filter(book_id=k).aggregate(Avg("stars"))
SELECT AVG("review"."stars") AS "stars__avg" FROM "review" WHERE "review"."book_id" = :k
-- Book.objects.filter(author_id=k).annotate(n=Count("review"))
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published", COUNT("review"."id") AS "n" FROM "book" LEFT OUTER JOIN "review" ON ("book"."id" = "review"."book_id") WHERE "book"."author_id" = :k GROUP BY "book"."id"
-- Book.objects.filter(author_id=k).filter(Exists(Review.objects.filter(book=OuterRef("pk"))))
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published" FROM "book" WHERE ("book"."author_id" = :k AND EXISTS(SELECT 1 AS "a" FROM "review" U0 WHERE U0."book_id" = ("book"."id") LIMIT 1))
-- Book.objects.filter(author_id=k).exclude(review__stars=1)
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published" FROM "book" WHERE ("book"."author_id" = :k AND NOT (EXISTS(SELECT 1 AS "a" FROM "review" U1 WHERE (U1."stars" = 1 AND U1."book_id" = ("book"."id")) LIMIT 1)))
-- Author.objects.filter(pk=k).annotate(last=Subquery(Book.objects.filter(author=OuterRef("pk")).order_by("-published").values("title")[:1]))
SELECT "author"."id", "author"."name", "author"."email", (SELECT U0."title" AS "title" FROM "book" U0 WHERE U0."author_id" = ("author"."id") ORDER BY U0."published" DESC LIMIT 1) AS "last" FROM "author" WHERE "author"."id" = :k
-- Book.objects.filter(Q(author_id=k) | Q(pk=k))
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published" FROM "book" WHERE ("book"."author_id" = :k OR "book"."id" = :k)
-- Book.objects.filter(author_id=k).values("title").union(Book.objects.filter(tags__id=k).values("title"))
(SELECT "book"."title" AS "title" FROM "book" WHERE "book"."author_id" = :k) UNION (SELECT "book"."title" AS "title" FROM "book" INNER JOIN "book_tags" ON ("book"."id" = "book_tags"."book_id") WHERE "book_tags"."tag_id" = :k)
-- Book.objects.filter(author_id=k).annotate(place=Window(Rank(), order_by="price"))
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published", RANK() OVER (ORDER BY "book"."price") AS "place" FROM "book" WHERE "book"."author_id" = :k
-- Author.objects.annotate(low=Lower("email")).filter(low=t)
SELECT "author"."id", "author"."name", "author"."email", LOWER("author"."email") AS "low" FROM "author" WHERE LOWER("author"."email") = :t
-- Book.objects.filter(title__icontains=t)
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published" FROM "book" WHERE UPPER("book"."title"::text) LIKE UPPER(:t)
-- Book.objects.filter(author_id=k, published__lte=Now())
SELECT "book"."id", "book"."author_id", "book"."title", "book"."price", "book"."published" FROM "book" WHERE ("book"."author_id" = :k AND "book"."published" <= (STATEMENT_TIMESTAMP()))
