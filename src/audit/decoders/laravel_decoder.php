<?php

// Reads what Laravel's Redis cache stores. docs/audit.md has the protocol.

declare(strict_types=1);

/**
 * An object's properties, without the marks that private and protected ones have before their names.
 *
 * @return array<string, mixed>
 */
function properties(object $object): array
{
    $found = [];
    foreach ((array) $object as $name => $property) {
        $found[preg_replace('/^\0.*\0/s', '', (string) $name)] = $property;
    }
    return $found;
}

/** @param list<object> $within */
function plainObject(object $object, array $within): mixed
{
    $fields = properties($object);
    $class = $fields['__PHP_Incomplete_Class_Name'] ?? $object::class;
    unset($fields['__PHP_Incomplete_Class_Name']);
    if (in_array($object, $within, true)) {
        return ['@class' => $class];
    }
    $within[] = $object;
    if (isset($fields['date'], $fields['timezone_type'], $fields['timezone'])) {
        $time = new DateTimeImmutable($fields['date'], new DateTimeZone($fields['timezone']));
        return $time->format('Y-m-d\TH:i:s.uP');
    }
    if (str_ends_with($class, 'Collection') && is_array($fields['items'] ?? null)) {
        return plain($fields['items'], $within);
    }
    if ($class === 'stdClass') {
        return (object) plain($fields, $within);
    }
    $isModel = is_array($fields['attributes'] ?? null) && array_key_exists('original', $fields);
    return plain(['@class' => $class] + ($isModel ? $fields['attributes'] : $fields), $within);
}

/**
 * What JSON can hold.
 *
 * @param list<object> $within The objects around it.
 */
function plain(mixed $value, array $within = []): mixed
{
    if (is_array($value)) {
        // array_map() would recurse on the C stack, which an array that holds itself overflows.
        $result = [];
        foreach ($value as $key => $element) {
            $result[$key] = plain($element, $within);
        }
        return $result;
    }
    if (is_string($value) && preg_match('//u', $value) !== 1) {
        return '\x' . bin2hex($value);
    }
    return is_object($value) ? plainObject($value, $within) : $value;
}

function decode(string $bytes): string
{
    // Numbers are stored bare.
    if (is_numeric($bytes)) {
        return $bytes;
    }
    // With no class allowed, no constructor, __wakeup() or __destruct() runs.
    $value = unserialize($bytes, ['allowed_classes' => false]);
    if ($value === false && $bytes !== 'b:0;') {
        throw new UnexpectedValueException('it is not what serialize() makes');
    }
    $value = is_string($value) ? $value : plain($value);
    return is_string($value) ? $value : json_encode($value, JSON_THROW_ON_ERROR);
}

function take(int $size): string
{
    return $size === 0 ? '' : (string) stream_get_contents(STDIN, $size);
}

ini_set('memory_limit', '1G');
ini_set('serialize_precision', '-1');
set_error_handler(fn (int $level, string $message) => throw new ErrorException($message), E_WARNING | E_NOTICE);
ini_set('display_errors', 'stderr');
fwrite(STDOUT, "ready\n");
while (($header = fgets(STDIN)) !== false) {
    [$number, $keySize, $valueSize] = array_map('intval', explode(' ', $header));
    take($keySize);
    $bytes = take($valueSize);
    try {
        [$status, $reply] = ['ok', decode($bytes)];
    } catch (Throwable $error) {
        [$status, $reply] = ['error', $error->getMessage()];
    }
    fwrite(STDOUT, "$number $status " . strlen($reply) . "\n$reply\n");
}
