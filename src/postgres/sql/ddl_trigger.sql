DECLARE
  ours CONSTANT oid := (SELECT oid FROM pg_publication WHERE pubname = {name});
  unsafe record;
BEGIN
  IF tg_event = 'sql_drop' THEN
    PERFORM FROM pg_event_trigger_dropped_objects() WHERE original AND NOT is_temporary;
  ELSE
    PERFORM FROM pg_event_trigger_ddl_commands() WHERE schema_name IS DISTINCT FROM 'pg_temp';
  END IF;
  IF NOT FOUND THEN
    RETURN;
  END IF;

  -- Tell the follower, and name the partitions that this transaction has attached: they may be gone when it looks.
  PERFORM pg_logical_emit_message(true, 'freshet.ddl', concat_ws(' ', '1', (
    SELECT string_agg(inhparent || ':' || inhrelid, ' ') FROM pg_inherits
    WHERE age(xmin) BETWEEN -1000000 AND 0)));

  -- PostgreSQL refuses updates on a published table that has lost its key, or, from version 18, that has REPLICA
  -- IDENTITY FULL and a virtual column. Mend that before the application can meet it.
  -- The commands that do so fire this trigger again.
  IF current_setting('freshet.mending', true) = 'on' THEN
    RETURN;
  END IF;
  PERFORM set_config('freshet.mending', 'on', true);
  FOR unsafe IN
    WITH RECURSIVE published(oid, entry) AS (
      SELECT prrelid, prrelid FROM pg_publication_rel WHERE prpubid = ours
      UNION SELECT i.inhrelid, p.entry FROM published p
      JOIN pg_inherits i ON i.inhparent = p.oid JOIN pg_class c ON c.oid = i.inhrelid AND c.relispartition
    )
    SELECT c.oid::regclass AS name, p.entry::regclass AS entry, keys.has_primary, virtual.present AS has_virtual
    FROM published p JOIN pg_class c ON c.oid = p.oid,
    LATERAL (SELECT coalesce(bool_or(indisprimary), false) AS has_primary,
                    coalesce(bool_or(indisreplident), false) AS has_chosen
             FROM pg_index WHERE indrelid = c.oid AND indimmediate AND indisvalid) AS keys,
    LATERAL (SELECT EXISTS (SELECT FROM pg_attribute
                            WHERE attrelid = c.oid AND attgenerated = 'v' AND NOT attisdropped) AS present) AS virtual
    WHERE c.relkind = 'r' AND c.relpersistence = 'p'
      AND NOT CASE c.relreplident WHEN 'd' THEN keys.has_primary WHEN 'i' THEN keys.has_chosen
                                  WHEN 'f' THEN NOT virtual.present ELSE false END
  LOOP
    IF NOT unsafe.has_virtual THEN
      EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', unsafe.name);
    ELSIF unsafe.has_primary THEN
      EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY DEFAULT', unsafe.name);
    ELSIF EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = ours AND prrelid = unsafe.entry) THEN
      EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', {name}, unsafe.entry);
    END IF;
  END LOOP;
  PERFORM set_config('freshet.mending', 'off', true);
EXCEPTION WHEN OTHERS THEN
  RAISE WARNING 'Freshet could not look at this command: %', SQLERRM;
  BEGIN
    PERFORM pg_logical_emit_message(true, 'freshet.ddl', '1');
  EXCEPTION WHEN OTHERS THEN
    NULL; -- The follower's routine look at the catalog finds the change.
  END;
END
