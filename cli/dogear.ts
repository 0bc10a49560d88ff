#!/usr/bin/env node
import { join } from 'node:path';
import { requireCompiled } from './compiled-code.ts';

requireCompiled(join(__dirname, 'start.cjs'));
