BEGIN TRANSACTION;
CREATE TABLE events (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, level TEXT NOT NULL, text TEXT NOT NULL
    );
INSERT INTO "events" VALUES(1,1.79889997458687806125e+09,'roll started','info','R1');
INSERT INTO "events" VALUES(2,1.79889997519726347924e+09,'roll ended','info','R1');
CREATE TABLE flaws (
        roll INTEGER NOT NULL, restart INTEGER NOT NULL, number INTEGER NOT NULL,
        outcome INTEGER NOT NULL, part INTEGER NOT NULL, time REAL NOT NULL, score REAL NOT NULL, kind TEXT,
        accepted INTEGER NOT NULL, along_mm REAL, across_mm REAL, length_mm REAL, width_mm REAL,
        PRIMARY KEY (roll, restart, number)
    ) WITHOUT ROWID;
INSERT INTO "flaws" VALUES(1,0,1,3,3,1.79889997490085506437e+09,2.0,'hole',0,9300.0,100.0,5.0,5.0);
CREATE TABLE outcomes (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, at REAL NOT NULL, part INTEGER NOT NULL, lane INTEGER NOT NULL,
        reason TEXT, score REAL NOT NULL, latency_ms REAL, start_mm REAL, end_mm REAL, source TEXT,
        trial INTEGER NOT NULL, findings TEXT, mark TEXT, kinds TEXT, saved INTEGER NOT NULL
    );
INSERT INTO "outcomes" VALUES(1,1.79889997490077376365e+09,2201.01774878,1,1,NULL,0.5,7.0,0.0,9144.0,NULL,0,NULL,NULL,NULL,0);
INSERT INTO "outcomes" VALUES(2,1.7988999749008159637e+09,2201.017790924,2,1,'late',2.0,7.0,9144.0,9200.0,NULL,0,NULL,NULL,NULL,0);
INSERT INTO "outcomes" VALUES(3,1.79889997490085506437e+09,2201.017829962,3,1,'defect',2.0,7.0,9200.0,18344.0,NULL,0,'[{"number":1,"defect":{"x":1,"y":2,"width":3,"height":4,"score":2.0,"detector":"cues","kind":"hole","accepted":false},"lanes":[1],"place":{"along_mm":9300.0,"across_mm":100.0,"length_mm":5.0,"width_mm":5.0},"repeat":false}]','faulty','hole',1);
CREATE TABLE rolls (id INTEGER PRIMARY KEY AUTOINCREMENT, summary TEXT NOT NULL);
INSERT INTO "rolls" VALUES(1,'{"id":1,"name":"R1","started":1798899974.586878,"ended":1798899975.1972635,"totals":{"passed":1,"rejected":{"late":1,"defect":1},"gaps":0},"recipes":["twill r1"],"defects":1,"stretches":1,"length_mm":18344.0,"width_mm":1524.0,"uninspected_mm":56.0,"gap_mm":0.0,"unrecorded":0,"restarts":0,"grade":{"points":2,"yards":20.0,"width_inches":60.0,"per_100_square_yards":6.0,"max_points":40.0,"passed":true},"run":"run-1","origin_mm":0.0,"last_part":3}');
CREATE TABLE spans (
        first INTEGER PRIMARY KEY, last INTEGER NOT NULL, digest TEXT, recipe TEXT, revision INTEGER, roll INTEGER,
        earliest REAL, latest REAL, pruned INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "spans" VALUES(1,3,'digest-1','twill',1,1,1.79889997490077376365e+09,1.79889997490085506437e+09,0);
CREATE TABLE stretches (roll INTEGER NOT NULL, start_mm REAL NOT NULL, end_mm REAL NOT NULL, reason TEXT NOT NULL);
INSERT INTO "stretches" VALUES(1,9144.0,9200.0,'late');
CREATE TABLE tallies (
        span INTEGER NOT NULL, reason TEXT, mark TEXT, kinds TEXT, saved INTEGER NOT NULL,
        count INTEGER NOT NULL, score REAL NOT NULL
    );
INSERT INTO "tallies" VALUES(1,NULL,NULL,NULL,0,1,0.5);
INSERT INTO "tallies" VALUES(1,'defect','faulty','hole',1,1,2.0);
INSERT INTO "tallies" VALUES(1,'late',NULL,NULL,0,1,2.0);
CREATE INDEX tallies_by_span ON tallies (span);
CREATE INDEX stretches_by_roll ON stretches (roll);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('rolls',1);
COMMIT;
PRAGMA user_version = 1;
