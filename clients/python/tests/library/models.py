from django.db import models


class Author(models.Model):
    id = models.IntegerField(primary_key=True)
    name = models.CharField(max_length=50)

    class Meta:
        db_table = "author"


class Book(models.Model):
    id = models.IntegerField(primary_key=True)
    author = models.ForeignKey(Author, models.DO_NOTHING, related_name="books")
    title = models.CharField(max_length=50)

    class Meta:
        db_table = "book"
