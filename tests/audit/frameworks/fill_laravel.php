<?php

// Caches products with Eloquent and Laravel's Redis store.

use Illuminate\Cache\RedisStore;
use Illuminate\Cache\Repository;
use Illuminate\Container\Container;
use Illuminate\Database\Capsule\Manager;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Redis\RedisManager;

foreach (['Illuminate/Cache', 'Illuminate/Database', 'Illuminate/Redis', 'Predis'] as $library) {
    require "$library/autoload.php";
}

class Product extends Model
{
    protected $table = 'product';
    protected $casts = ['tags' => 'array', 'seen' => 'datetime'];
}

$database = new Manager();
$database->addConnection(['driver' => 'pgsql', 'url' => getenv('DATABASE_URL')]);
$database->setAsGlobal();
$database->bootEloquent();
$redis = new RedisManager(new Container(), 'predis', ['default' => ['url' => getenv('REDIS_URL')]]);
$cache = new Repository(new RedisStore($redis, 'shop'));

foreach (Product::all() as $product) {
    $id = $product->id;
    $found = Manager::table('product')->where('id', $id);
    $row = (array) $found->first();
    $cache->putMany([
        "row:$id:array" => $row,
        "row:$id:cast" => ['seen' => $product->seen->setTimezone('Asia/Kolkata'), 'tags' => $product->tags] + $row,
        "row:$id:object" => $found->first(),
        "row:$id:model" => $product,
        "rows:$id:objects" => $found->get(),
        "rows:$id:models" => Product::where('id', $id)->get(),
        "name:$id:text" => $product->name,
        "stock:$id:integer" => $product->stock,
        "price:$id:decimal" => $product->price,
    ], 600);
}
// If its class were allowed, this would be an array with the row's fields, and count as fresh.
$cache->put('row:1:trap-class', new ArrayObject((array) Manager::table('product')->find(1)), 600);
$redis->setex('shop:row:1:trap-short', 600, substr(serialize($product), 0, 100));
