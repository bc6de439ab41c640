DECLARE
  ours CONSTANT oid := (SELECT oid FROM pg_publication WHERE pubname = {name});
  note jsonb;
  touched oid[];    -- The relations that the command may have made unsafe to publish.
  far boolean;      -- It may have done so to any that are published.
  passing text;     -- What may be undone by the time that the follower looks, as PARENT:CHILD or TABLE:0.
  commands int8;    -- How many objects it has touched that are not temporary.
  defined text;     -- The names of those that can hide others or their rows for a while, in hex.
  unsafe record;
BEGIN
  IF tg_event = 'sql_drop' THEN
    SELECT array_agg(objid) FILTER (WHERE object_type = 'table column'),
           bool_or(object_type IN ('index', 'table constraint') AND (original OR normal) AND tg_tag <> 'ALTER TABLE'),
           count(*)
    INTO touched, far, commands FROM pg_event_trigger_dropped_objects() WHERE NOT is_temporary;
  ELSE
    SELECT array_agg(coalesce(r.prrelid, c.objid))
             FILTER (WHERE c.object_type IN ('table', 'table column', 'publication relation')),
           bool_or(c.object_type IN ('publication', 'publication namespace') AND c.objid IS DISTINCT FROM ours),
           count(*)
    INTO touched, far, commands FROM pg_event_trigger_ddl_commands() c
    LEFT JOIN pg_publication_rel r ON c.object_type = 'publication relation' AND r.oid = c.objid
    WHERE c.schema_name IS DISTINCT FROM 'pg_temp';

    SELECT string_agg(link, ' ') INTO passing FROM pg_event_trigger_ddl_commands() c, LATERAL (
      SELECT inhparent || ':' || inhrelid FROM pg_inherits WHERE inhrelid = c.objid AND age(xmin) BETWEEN -1000000 AND 0
      UNION ALL (
        SELECT inhparent || ':' || inhrelid FROM pg_inherits WHERE inhparent = c.objid AND age(xmin) BETWEEN -1000000 AND 0
        ORDER BY age(xmin), cmin::text::int8 DESC LIMIT 1)
      UNION ALL
      SELECT prrelid || ':0' FROM pg_publication_rel JOIN pg_class t ON t.oid = prrelid
      WHERE tg_tag = 'ALTER SCHEMA' AND prpubid = ours AND t.relnamespace = c.objid
    ) AS links(link) WHERE c.object_type IN ('table', 'foreign table', 'schema');

    SELECT string_agg(DISTINCT encode(textsend(
             CASE c.object_type WHEN 'policy' THEN 'policy ' ELSE 'object ' END || object_names[1] || '.' || object_names[2]),
             'hex'), ' ')
    INTO defined FROM pg_event_trigger_ddl_commands() c, pg_identify_object_as_address(c.classid, c.objid, 0)
    WHERE c.object_type IN ('table', 'view', 'materialized view', 'foreign table', 'function', 'policy')
      AND c.objid IS NOT NULL AND c.schema_name IS DISTINCT FROM 'pg_temp';
  END IF;
  IF commands = 0 THEN
    RETURN;
  END IF;
  IF defined IS NOT NULL THEN
    PERFORM pg_logical_emit_message(true, 'freshet.defined', '1 ' || defined);
  END IF;
  PERFORM pg_logical_emit_message(true, 'freshet.ddl', concat_ws(' ', '1', passing));

  -- PostgreSQL refuses updates on a published table that has no replica identity, or whose identity has a column that
  -- some publication leaves out. Mend that before the application can meet it. Doing so fires this trigger again.
  IF far THEN
    touched := ARRAY(SELECT prrelid FROM pg_publication_rel WHERE prpubid = ours);
  END IF;
  IF touched IS NULL OR current_setting('freshet.mending', true) = 'on' THEN
    RETURN;
  END IF;
  PERFORM set_config('freshet.mending', 'on', true);
  FOR unsafe IN
    WITH RECURSIVE family(oid) AS (
      SELECT unnest(touched) UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid
    )
    SELECT format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name, c.relreplident AS identity, line.oids,
           keys.has_primary, generated.on_read, generated.on_read OR others.object AS full_fails
    FROM family JOIN pg_class c USING (oid),
    LATERAL (SELECT ARRAY(SELECT c.oid UNION SELECT pg_partition_ancestors(c.oid)) AS oids) AS line,
    LATERAL (SELECT coalesce(bool_or(indisprimary), false) AS has_primary, coalesce(bool_or(indisreplident), false) AS has_chosen
             FROM pg_index WHERE indrelid = c.oid AND indimmediate AND indisvalid) AS keys,
    LATERAL (SELECT coalesce(bool_or(attgenerated = 'v'), false) AS on_read, bool_or(attgenerated = 's') AS stored
             FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped) AS generated,
    LATERAL (SELECT EXISTS (
      SELECT FROM pg_publication o LEFT JOIN pg_publication_rel r ON r.prpubid = o.oid AND r.prrelid = ANY (line.oids)
      WHERE o.oid <> ours AND (o.pubupdate OR o.pubdelete) AND (r.prattrs IS NOT NULL OR (
        generated.stored AND to_jsonb(o) ->> 'pubgencols' <> 's' AND (o.puballtables OR r.oid IS NOT NULL OR EXISTS (
          SELECT FROM pg_publication_namespace JOIN pg_class a ON a.relnamespace = pnnspid
          WHERE pnpubid = o.oid AND a.oid = ANY (line.oids)))))) AS object) AS others
    WHERE c.relkind = 'r' AND c.relpersistence = 'p'
      AND EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = ours AND prrelid = ANY (line.oids))
      AND NOT CASE c.relreplident WHEN 'd' THEN keys.has_primary WHEN 'i' THEN keys.has_chosen
                                  WHEN 'f' THEN NOT (generated.on_read OR others.object) ELSE false END
  LOOP
    IF note IS NULL AND obj_description(ours, 'pg_publication') LIKE '_"freshet":%' THEN
      note := obj_description(ours, 'pg_publication');
    END IF;
    IF NOT unsafe.full_fails THEN
      EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', unsafe.name);
      note := jsonb_set(note, ARRAY['identities', unsafe.name],
                        jsonb_build_object('was', CASE unsafe.identity WHEN 'd' THEN 'default' ELSE 'nothing' END));
    ELSIF unsafe.identity = 'f' AND NOT unsafe.on_read AND NOT coalesce(note -> 'identities' ? unsafe.name, false) THEN
      NULL; -- Neither this identity nor the publication that objects to it is Freshet's.
    ELSIF unsafe.has_primary THEN
      EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY DEFAULT', unsafe.name);
    ELSE
      EXECUTE coalesce((SELECT format('ALTER PUBLICATION %I DROP TABLE %s', {name}, string_agg('ONLY ' || prrelid::regclass, ', '))
                        FROM pg_publication_rel WHERE prpubid = ours AND prrelid = ANY (unsafe.oids) HAVING count(*) > 0), '');
    END IF;
  END LOOP;
  IF note IS NOT NULL THEN
    EXECUTE format('COMMENT ON PUBLICATION %I IS %L', {name}, note);
  END IF;
  PERFORM set_config('freshet.mending', 'off', true);
EXCEPTION WHEN OTHERS THEN
  RAISE WARNING 'Freshet could not look at this command: %', SQLERRM;
  BEGIN
    PERFORM pg_logical_emit_message(true, 'freshet.ddl', '1');
  EXCEPTION WHEN OTHERS THEN
    NULL; -- The follower's routine look at the catalog finds the change.
  END;
END
