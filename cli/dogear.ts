#!/usr/bin/env node
import { requireCompiled } from './compiled-code.ts';

requireCompiled(__dirname, './start.cjs');
