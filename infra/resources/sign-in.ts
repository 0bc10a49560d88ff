import { createHash } from 'node:crypto';
import { Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import * as cognito from 'aws-cdk-lib/aws-cognito';
import { Construct } from 'constructs';
import { suppress } from '../permissions/suppress.ts';

interface SignInProps {
  /** Unique in the account and Region. */
  name: string;
  consoleUrl: string;
  removalPolicy?: RemovalPolicy;
}

/** The people who may use the console. Nobody can sign themselves up. */
export class SignIn extends Construct {
  readonly pool: cognito.UserPool;
  readonly client: cognito.UserPoolClient;
  readonly url: string;

  constructor(scope: Construct, id: string, { name, consoleUrl, removalPolicy = RemovalPolicy.RETAIN }: SignInProps) {
    super(scope, id);
    this.pool = new cognito.UserPool(this, 'Users', {
      selfSignUpEnabled: false,
      signInAliases: { email: true },
      signInCaseSensitive: false,
      accountRecovery: cognito.AccountRecovery.EMAIL_ONLY,
      featurePlan: cognito.FeaturePlan.ESSENTIALS,
      mfa: cognito.Mfa.OPTIONAL,
      mfaSecondFactor: { otp: true, sms: false },
      passwordPolicy: {
        minLength: 12,
        requireLowercase: true,
        requireUppercase: true,
        requireDigits: true,
        requireSymbols: true,
      },
      removalPolicy,
    });
    for (const groupName of ['viewers', 'operators', 'changers', 'admins'])
      this.pool.addGroup(groupName, { groupName });

    this.client = this.pool.addClient('Console', {
      generateSecret: false,
      authFlows: { userSrp: true },
      preventUserExistenceErrors: true,
      oAuth: {
        flows: { authorizationCodeGrant: true },
        scopes: [cognito.OAuthScope.OPENID, cognito.OAuthScope.EMAIL, cognito.OAuthScope.PROFILE],
        callbackUrls: [consoleUrl],
        logoutUrls: [consoleUrl],
      },
      // A revoked token passes the authorizer until it expires.
      accessTokenValidity: Duration.minutes(15),
      idTokenValidity: Duration.minutes(15),
      refreshTokenValidity: Duration.hours(12),
    });

    // Hexadecimal digits can't spell the words that Cognito forbids in a prefix, as a stack's name could.
    const digits = createHash('sha256').update(name).digest('hex').slice(0, 10);
    const domainPrefix = `dogear-${digits}-${Stack.of(this).account}`;
    const managedLoginVersion = cognito.ManagedLoginVersion.NEWER_MANAGED_LOGIN;
    this.url = this.pool.addDomain('Domain', { cognitoDomain: { domainPrefix }, managedLoginVersion }).baseUrl();
    // Without a style, the login pages are unavailable.
    new cognito.CfnManagedLoginBranding(this, 'Branding', {
      userPoolId: this.pool.userPoolId,
      clientId: this.client.userPoolClientId,
      useCognitoProvidedValues: true,
    });
    suppress(this.pool, {
      COG2: 'Each person may turn on an authenticator app; requiring one is left to the owner.',
      COG3: 'Threat protection needs the Plus plan, which is left to the owner.',
      COG8: 'The Plus plan is left to the owner.',
    });
  }
}
